import org.apache.camel.AggregationStrategy;
import org.apache.camel.Exchange;

/** Puts the content of each reply's Body into that of the first. It joins text, and parses nothing. */
public class Gather implements AggregationStrategy {
    private static final String OPENING = "<s:Body>";
    private static final String CLOSING = "</s:Body>";

    @Override
    public Exchange aggregate(Exchange gathered, Exchange part) {
        var reply = part.getMessage().getBody(String.class);
        int end = reply.lastIndexOf(CLOSING);
        if (gathered == null) {
            part.getMessage().setBody(new StringBuilder().append(reply, 0, end));
            return part;
        }
        var text = (StringBuilder) gathered.getMessage().getBody();
        text.append(reply.substring(reply.indexOf(OPENING) + OPENING.length(), end));
        return gathered;
    }

    @Override
    public void onCompletion(Exchange gathered) {
        var message = gathered.getMessage();
        message.setBody(message.getBody() + CLOSING + "</s:Envelope>");
    }
}
