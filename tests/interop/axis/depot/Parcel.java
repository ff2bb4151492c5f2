package depot;

public class Parcel {
    public Customer sender;
    public int grams;
}
