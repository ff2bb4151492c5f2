import java.io.FileInputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import org.apache.axis.configuration.FileProvider;
import org.apache.axis.transport.http.SimpleAxisServer;

/** The Axis back end. Arguments: the deployment descriptor, the port. */
public class DepotServer {
    public static void main(String[] args) throws Exception {
        var server = new SimpleAxisServer();
        server.setMyConfig(new FileProvider(new FileInputStream(args[0])));
        server.setServerSocket(new ServerSocket(Integer.parseInt(args[1]), 0, InetAddress.getLoopbackAddress()));
        server.run();
    }
}
