# Moves SOAP messages from a queue on one broker to a queue on another, in order, with their properties and headers.
# Either broker can be away. The reply to a request with `reply_to` is brought back.

services:
  mover:
    from: ${SOURCE:-amqp://127.0.0.1/%2f}?queue=outbound
    to: ${TARGET:-amqp://127.0.0.1:5673/%2f}?queue=inbound
    reliability:
      order: {}                         # without it, 16 messages are under way at once

tests:
  a message is moved as it is, with its headers:
    request:
      body: ../shop/order.xml
      headers: {Region: north}
    expect:
      sent:
        "?queue=inbound":
          xml: ../shop/order.xml
          values:
            header('Region'): north

  messages keep their order while the target is away:
    request: <first/>
    mocks:
      "?queue=inbound": unreachable
    then:
      - request: <second/>
        expect:
          stored: {pending: 2}
      - mocks:
          "?queue=inbound": {status: 202}
        expect:
          sent:
            "?queue=inbound": [{xml: <first/>}, {xml: <second/>}]
