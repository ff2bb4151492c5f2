import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.Gson;
import generated.*;
import java.io.PrintStream;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Scanner;
import org.apache.axis.client.Stub;

/** The Axis client, driven as clients.py describes. The generated code knows the address. */
public class DepotClient {
    record Command(String operation, String sender, int[] grams) {}

    public static void main(String[] args) throws Exception {
        var json = new Gson();
        var depot = new DepotServiceLocator().getDepot();
        var out = new PrintStream(System.out, true, UTF_8);
        for (var in = new Scanner(System.in, UTF_8); in.hasNextLine();) {
            var command = json.fromJson(in.nextLine(), Command.class);
            out.println(json.toJson(switch (command.operation()) {
                case "weigh" -> weigh(depot, command);
                case "sortByWeight" -> sortByWeight(depot, command);
                default -> throw new IllegalArgumentException(command.operation());
            }));
        }
    }

    private static Object weigh(Depot_PortType depot, Command command) throws Exception {
        try {
            return Map.of("total", depot.weigh(command.grams()));
        } catch (Overweight fault) {
            return Map.of("limit", fault.getLimit());
        }
    }

    /** All parcels share one sender object, which only multiRef can carry there and back. */
    private static Object sortByWeight(Depot_PortType depot, Command command) throws Exception {
        var sender = new Customer(command.sender());
        var sent = Arrays.stream(command.grams()).mapToObj(grams -> parcel(sender, grams));
        var sorted = List.of(depot.sortByWeight(sent.toArray(Parcel[]::new)));
        return Map.of(
                "parcels", sorted.stream().map(p -> List.of(p.getSender().getName(), p.getGrams())).toList(),
                "oneSender", sorted.stream().allMatch(p -> p.getSender() == sorted.get(0).getSender()),
                "reply", ((Stub) depot)._getCall().getResponseMessage().getSOAPPartAsString());
    }

    private static Parcel parcel(Customer sender, int grams) {
        var parcel = new Parcel();
        parcel.setSender(sender);
        parcel.setGrams(grams);
        return parcel;
    }
}
