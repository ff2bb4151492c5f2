package depot;

public class Overweight extends Exception {
    static final int LIMIT = 1000;

    public int getLimit() {
        return LIMIT;
    }

    /** Axis leaves a property without a setter out of the WSDL. */
    public void setLimit(int ignored) {}
}
