import static java.nio.charset.StandardCharsets.UTF_8;

import archive.*;
import com.google.gson.Gson;
import jakarta.xml.ws.BindingProvider;
import jakarta.xml.ws.handler.MessageContext;
import jakarta.xml.ws.soap.MTOMFeature;
import jakarta.xml.ws.soap.SOAPFaultException;
import java.io.PrintStream;
import java.util.Base64;
import java.util.Map;
import java.util.Scanner;
import javax.xml.namespace.QName;

/** The CXF client, driven as clients.py describes. The generated code knows where the WSDL is. */
public class ArchiveClient {
    record Command(String port, String operation, String shelf, String title, String name, String card,
            String content, String sha256) {}

    public static void main(String[] args) {
        var json = new Gson();
        var service = new ArchiveService();
        var out = new PrintStream(System.out, true, UTF_8);
        for (var in = new Scanner(System.in, UTF_8); in.hasNextLine();) {
            var command = json.fromJson(in.nextLine(), Command.class);
            var port = new QName(ArchiveService.SERVICE.getNamespaceURI(), command.port());
            var archive = service.getPort(port, Archive.class, new MTOMFeature());
            // SOAP 1.2 sends a Sender fault with status 400, whose body CXF ignores by default.
            ((BindingProvider) archive).getRequestContext()
                    .put("org.apache.cxf.transport.process_fault_on_http_400", true);
            out.println(json.toJson(answer(archive, command)));
        }
    }

    private static Object answer(Archive archive, Command command) {
        try {
            return switch (command.operation()) {
                case "Describe" -> describe(archive, command);
                case "Upload" -> upload(archive, command);
                case "Download" -> download(archive, command);
                default -> throw new IllegalArgumentException(command.operation());
            };
        } catch (ShelfClosedFault fault) {
            return Map.of("reason", fault.getMessage(), "closed", fault.getFaultInfo());
        } catch (SOAPFaultException fault) {
            return Map.of("code", fault.getFault().getFaultCode(), "reason", fault.getMessage());
        }
    }

    private static Object describe(Archive archive, Command command) throws ShelfClosedFault {
        var request = new Describe();
        request.setShelf(command.shelf());
        request.setTitle(command.title());
        var reader = new Reader();
        reader.setName(command.name());
        reader.setCard(command.card());
        return archive.describe(request, reader);
    }

    private static Object upload(Archive archive, Command command) {
        var request = new Upload();
        request.setContent(Base64.getDecoder().decode(command.content()));
        return archive.upload(request);
    }

    private static Object download(Archive archive, Command command) {
        var request = new Download();
        request.setSha256(command.sha256());
        var content = Base64.getEncoder().encodeToString(archive.download(request).getContent());
        var context = ((BindingProvider) archive).getResponseContext();
        var attachments = (Map<?, ?>) context.get(MessageContext.INBOUND_MESSAGE_ATTACHMENTS);
        return Map.of("content", content, "attachments", attachments.size());
    }
}
