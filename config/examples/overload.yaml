# Two instances of the shop share the requests, and a third stands by. Here they are all the same one.
# Above ten orders a second, callers wait their turn, the costliest order first. Alerts wait at /alerts.

namespaces:
  o: urn:shop:orders

destinations:
  east: ${SHOP:-http://127.0.0.1:8081}/orders
  west: ${SHOP:-http://127.0.0.1:8081}/orders
  spare: ${SHOP:-http://127.0.0.1:8081}/orders

services:
  orders:
    wsdl: shop/orders.wsdl
    to:
      pool: [east, west, {use: spare, tier: 2}]
      choose: least_loaded
      # Until that order is placed, the shop answers with a fault, which shows it alive just as well.
      health: {request: shop/status.xml, expect: "//o:status or starts-with(//faultstring, 'there is no order')"}
    triggers:
      rush:
        operations: PlaceOrder
        rate: 10/s
        queue: {concurrency: 4, priority: sum(//o:price)}
        alert: queue:alerts
      slow:
        latency: 5s
        shed: true
        only: $operation = 'GetStatus'
        alert: queue:alerts
  alerts:
    serves: queue:alerts

tests:
  the spare gets nothing while an instance is up:
    request: {service: orders, body: shop/order.xml}
    repeat: 3
    mocks:
      east: unreachable
    expect:
      sent: {west: 3}

  the spare steps in when both are down:
    request: {service: orders, body: shop/order.xml}
    mocks:
      east: unreachable
      west: unreachable
      spare: shop/accepted.xml
    expect:
      sent: {spare: 1}
      xml: shop/accepted.xml

  a rush raises an alert, and loses no order:
    request: {service: orders, body: shop/order.xml}
    repeat: 150
    expect:
      sent:
        /orders: 150
        queue:alerts:
          values:
            //*[local-name() = 'trigger']: rush
