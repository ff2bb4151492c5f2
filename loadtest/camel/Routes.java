import java.io.ByteArrayInputStream;
import java.io.IOException;
import javax.xml.parsers.DocumentBuilderFactory;
import javax.xml.transform.stream.StreamSource;
import javax.xml.validation.SchemaFactory;
import net.sf.saxon.xpath.XPathFactoryImpl;
import org.apache.camel.Predicate;
import org.apache.camel.Processor;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.language.xpath.XPathBuilder;
import org.apache.camel.model.RouteDefinition;
import org.xml.sax.SAXException;

/**
 * The scenarios of bench/scenarios.py, on stock components with their fastest options.
 * One thread does all the work, so one parser or validator can serve every message.
 */
public class Routes extends RouteBuilder {
    private static final String ROUTING_KEY = "xadmin;server1;community#1.0##";
    // Camel's own socket buffers, of 64 KB, would stall large messages.
    private static final String TRANSPORT = "nativeTransport=true&workerGroup=#loop"
            + "&sendBufferSize=1048576&receiveBufferSize=1048576&chunkedMaxContentLength=33554432";
    private static final String XSLT = "?output=bytes&transformerCacheSize=4";

    private final String scenario;
    private final int port;
    private final String backEnd;

    Routes(String scenario, int port, String backEnd) {
        this.scenario = scenario;
        this.port = port;
        this.backEnd = backEnd;
    }

    @Override
    public void configure() throws Exception {
        errorHandler(noErrorHandler());
        var route = from("netty-http:http://127.0.0.1:" + port + "/broker?" + TRANSPORT
                + "&usingExecutorService=false&maxChunkSize=1048576&backlog=4096");
        // Otherwise the producer removes these itself, compiling a regular expression for each pair of headers.
        route.process(exchange -> exchange.getIn().getHeaders().keySet().removeIf(name -> name.startsWith("Camel")));
        switch (scenario) {
            case "direct" -> route.to(backEnd("default"));
            case "route-body" ->
                branch(route, matches("/soap:Envelope/soap:Body/m:buyStocks/order[1]/symbol = 'IBM'"));
            case "route-soap-header" ->
                branch(route, matches("/soap:Envelope/soap:Header/r:routing = '" + ROUTING_KEY + "'"));
            case "route-http-header" -> branch(route, header("routing").isEqualTo(ROUTING_KEY));
            case "validate" -> route.process(validation()).to(backEnd("default"));
            case "split" ->
                route.split(body().tokenizeXML("order", "*"), new Gather()).streaming().to(backEnd("default"));
            case "xslt" -> route.to("xslt:there.xsl" + XSLT).to(backEnd("default")).to("xslt:back.xsl" + XSLT);
            default -> throw new IllegalArgumentException("no route for the scenario " + scenario);
        }
    }

    private void branch(RouteDefinition route, Predicate when) {
        route.choice().when(when).to(backEnd("matched")).otherwise().to(backEnd("default"));
    }

    /** Saxon's XPath is faster than the JDK's. For XSLT the JDK's compiler is the faster. */
    private static Predicate matches(String xpath) throws Exception {
        var test = XPathBuilder.xpath(xpath)
                .factory(new XPathFactoryImpl())
                .booleanResult()
                .namespace("soap", "http://schemas.xmlsoap.org/soap/envelope/")
                .namespace("m", "http://services.samples/xsd")
                .namespace("r", "http://someuri");
        // Camel would make a parser for each message, which costs more than parsing a small one.
        var parser = DocumentBuilderFactory.newDefaultNSInstance().newDocumentBuilder();
        return exchange -> {
            var message = exchange.getIn();
            var body = message.getBody(byte[].class);
            try {
                message.setBody(parser.parse(new ByteArrayInputStream(body)));
                return test.matches(exchange);
            } catch (IOException | SAXException error) {
                throw new IllegalArgumentException(error);
            } finally {
                message.setBody(body);
            }
        };
    }

    /** The component `validator` would likewise make a validator for each message. */
    private static Processor validation() throws SAXException {
        var schema = SchemaFactory.newDefaultInstance().newSchema(Routes.class.getResource("/envelope.xsd"));
        var validator = schema.newValidator();
        return exchange -> {
            var body = exchange.getIn().getBody(byte[].class);
            exchange.getIn().setBody(body);
            validator.validate(new StreamSource(new ByteArrayInputStream(body)));
        };
    }

    private String backEnd(String path) {
        return "netty-http:" + backEnd + "/" + path + "?" + TRANSPORT
                + "&bridgeEndpoint=true&throwExceptionOnFailure=false&producerPoolMaxIdle=4096";
    }
}
