package depot;

public class Customer {
    public String name;
}
