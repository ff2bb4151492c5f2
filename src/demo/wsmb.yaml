# The demo's configuration. Change it, and press "Reload now" in the console.

log: {level: error}                     # `info` has a line for each message that fails

namespaces:
  o: urn:shop:orders
  w: urn:shop:warehouse

mask: [//w:phone]

destinations:
  old-shop:
    url: http://127.0.0.1:8081/orders
    concurrency: 4
    breaker: {}
  new-shop:
    url: http://127.0.0.1:8081/v2/sales
    wsdl: sales-v2.wsdl
  north: http://127.0.0.1:8081/warehouse/north
  south: http://127.0.0.1:8081/warehouse/south
  depots:
    pool: [north, south]
    health: check-stock.xml
  replica: http://127.0.0.1:8081/warehouse/replica

registry:
  types:
    Printer: {properties: {price: number, floor: number}}
    ColourPrinter: {extends: Printer}
  offers:
    dock: {type: Printer, url: "http://127.0.0.1:8081/warehouse/dock", properties: {price: 4, floor: 0}}
    office: {type: ColourPrinter, url: "http://127.0.0.1:8081/warehouse/office", properties: {price: 9, floor: 1}}
    studio: {type: ColourPrinter, url: "http://127.0.0.1:8081/warehouse/studio", properties: {price: 15, floor: 2}}

services:
  # Callers see the shop's old contract. Orders are queued, and large ones go to its new service.
  orders:
    wsdl: orders.wsdl
    history: 1h
    request:
      - validate
      - route:
          - when: //o:price > 1000
            to: service:sales
    to: old-shop
    operations:
      PlaceOrder:
        reliability:
          dedupe: {required: false}     # by the Idempotency-Key header, where there is one
          queue: {wait: 5s}

  sales:
    from: []
    wsdl: orders.wsdl
    request:
      - xslt: v1-to-v2.xsl
    to: new-shop
    response:
      - xslt: v2-to-v1.xsl

  # Its callers are not held to the contract yet, and some of their reservations end as dead letters.
  warehouse:
    wsdl: warehouse.wsdl
    history: 1h
    request:
      - validate: {mode: report}
    to: depots
    triggers:
      rush:
        rate: 10/s
        window: 5s
        operations: CheckStock
        redirect: replica
        alert: http://127.0.0.1:8081/alerts
    operations:
      ReserveStock:
        reliability:
          dedupe: {required: false}
          order: {key: //w:sku, on_dead: continue}
          queue: {wait: 0s}
      PrintLabel:
        to: {url: "trader:Printer", where: $price < 10}
