import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.epoll.EpollIoHandler;
import org.apache.camel.main.Main;

/** Runs one scenario on Camel. Arguments: the scenario, the port, the back end's origin. */
public class Proxy {
    public static void main(String[] args) throws Exception {
        var main = new Main();
        // Both sides share one epoll loop, so that a message never changes thread.
        main.bind("loop", new MultiThreadIoEventLoopGroup(1, EpollIoHandler.newFactory()));
        // Exchanges are not pooled: netty-http would then release its buffers twice and lose bodies.
        main.configure()
                .withJmxEnabled(false)
                .withMessageHistory(false)
                .withStreamCachingEnabled(false)
                .withShutdownTimeout(1)
                .addRoutesBuilder(new Routes(args[0], Integer.parseInt(args[1]), args[2]));
        main.run();
    }
}
