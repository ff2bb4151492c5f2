# Analytics gets a copy of each order. The caller notices nothing of it, whatever state analytics is in.

namespaces:
  o: urn:shop:orders

destinations:
  analytics: ${ANALYTICS:-http://127.0.0.1:8082}/events
  shop: ${SHOP:-http://127.0.0.1:8081}/orders

services:
  orders:
    wsdl: ../shop/orders.wsdl
    request:
      - wire_tap:
          to: analytics
          when: $operation = 'PlaceOrder'
    to: shop

tests:
  the copy has the order, and not the caller's credentials:
    request:
      body: ../shop/order.xml
      headers: {Authorization: Bearer abcdef}
    mocks:
      shop: ../shop/accepted.xml
    expect:
      sent:
        shop: {values: {header('Authorization'): Bearer abcdef}}
        analytics: {values: {//o:orderId: A-1001, header('Authorization'): ""}}

  an order is placed while analytics is down:
    request: ../shop/order.xml
    mocks:
      shop: ../shop/accepted.xml
      analytics: unreachable
    expect:
      xml: ../shop/accepted.xml
      metrics:
        wsmb_copies_total{result="failed"}: 1
