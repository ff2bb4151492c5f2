# Three carriers are asked for a quote. The caller gets the cheapest that comes within two seconds.

namespaces:
  q: urn:freight

destinations:
  road: ${CARRIERS:-http://127.0.0.1:8082}/road
  rail: ${CARRIERS:-http://127.0.0.1:8082}/rail
  air: ${CARRIERS:-http://127.0.0.1:8082}/air

services:
  quotes:
    request:
      - scatter:
          to: [road, rail, air]
          take: best
          by: //q:price
          within: 2s

tests:
  the cheapest quote wins, though one carrier fails:
    request: <GetQuote xmlns="urn:freight"><kg>40</kg></GetQuote>
    mocks:
      road: <Quote xmlns="urn:freight"><price>120</price></Quote>
      rail: <Quote xmlns="urn:freight"><price>95</price></Quote>
      air: {fault: no flights today}
    expect:
      values: {//q:price: 95}
      sent: {road: 1, rail: 1, air: 1}

  with no quote, the fault says what became of each:
    request: <GetQuote xmlns="urn:freight"><kg>40</kg></GetQuote>
    mocks:
      road: unreachable
      rail: timeout
      air: {fault: no flights today}
    expect:
      fault: parts-failed
      values:
        "//*[local-name() = 'part']/@outcome": [destination-unreachable, destination-timeout, fault]
