package depot;

import java.util.Arrays;
import java.util.Comparator;

/** The rpc/encoded service. Axis writes its WSDL from this class. */
public class Depot {
    // Axis reads this class's bytecode, and cannot read a lambda.
    private static class LightestFirst implements Comparator<Parcel> {
        @Override
        public int compare(Parcel a, Parcel b) {
            return Integer.compare(a.grams, b.grams);
        }
    }

    public Parcel[] sortByWeight(Parcel[] parcels) {
        Arrays.sort(parcels, new LightestFirst());
        return parcels;
    }

    public int weigh(int[] grams) throws Overweight {
        int total = Arrays.stream(grams).sum();
        if (total > Overweight.LIMIT) {
            throw new Overweight();
        }
        return total;
    }
}
