# Orders are safe to send while the shop is down, and safe to send twice. Each customer's go in order.
# A caller waits two seconds for the real reply, and is then given an address to poll.

namespaces:
  o: urn:shop:orders

destinations:
  shop:
    url: ${SHOP:-http://127.0.0.1:8081}/orders
    concurrency: 4

services:
  orders:
    wsdl: shop/orders.wsdl
    request:
      - validate
    to: {use: shop}
    operations:
      GetStatus: {idempotent: true}
      PlaceOrder:
        reliability:
          expiry: {ttl: 1h}
          dedupe: {key: //o:orderId}
          order: {key: //o:customer}
          queue: {wait: 2s}

tests:
  an order that is sent twice is placed once:
    request: shop/order.xml
    repeat: 2
    mocks:
      shop: shop/accepted.xml
    expect:
      sent: {shop: 1}
    then:
      - request: shop/order.xml
        expect:
          xml: shop/accepted.xml
          sent: {}

  an order waits until the shop is back:
    request:
      body: shop/order.xml
      headers: {Prefer: respond-async}
    mocks:
      shop: unreachable
    expect:
      status: 202
      stored: {pending: 1}
    then:
      - mocks:
          shop: shop/accepted.xml
        expect:
          sent: {shop: 1}
          stored: {delivered: 1}

  an order that may have been placed is not sent again, and holds its customer's next:
    request:
      body: shop/order.xml
      headers: {Prefer: respond-async}
    mocks:
      shop: [timeout, shop/accepted.xml]
    expect:
      sent: {shop: 1}
      stored: {in-doubt: 1}
    then:
      - request:
          body: shop/order.xml
          set: {//o:orderId: A-1002}
          headers: {Prefer: respond-async}
        expect:
          sent: {}
          stored: {pending: 1}
