# A news service. Its contract is at /news?wsdl, and needs no back end and no broker.
# The desk pulls every story, and the ticker only the urgent ones. Anyone else can subscribe for an hour at a time.

namespaces:
  n: urn:example:news

topics:
  news:
    subscribers:
      desk: {}
      ticker:
        when: //n:urgent
    callbacks: ${READERS:-http://127.0.0.1:8082}/readers/
    max_lease: 1h
    queue:
      ttl: 24h
      on_expiry: drop

services:
  news:
    serves: topic:news
    request:
      - validate

tests:
  the desk gets every story, and the ticker only the urgent one:
    request: |
      <send xmlns="urn:wsmb:messaging"><content><story xmlns="urn:example:news">Fair</story></content></send>
    then:
      - request: |
          <send xmlns="urn:wsmb:messaging"><content><story xmlns="urn:example:news"><urgent/>Flood</story></content></send>
      - request: <receive xmlns="urn:wsmb:messaging"><subscription>desk</subscription><max>9</max></receive>
        expect:
          values:
            //n:story: [Fair, Flood]
      - request: <receive xmlns="urn:wsmb:messaging"><subscription>ticker</subscription><max>9</max></receive>
        expect:
          values:
            //n:story: Flood

  a subscriber cannot have stories sent to any address that it likes:
    request: <subscribe xmlns="urn:wsmb:messaging"><address>http://example.com/</address></subscribe>
    expect: {fault: bad-reply-address}
