# Callers poll for the status of their orders. The back end is asked twice a minute for each.

namespaces:
  o: urn:shop:orders

services:
  orders:
    wsdl: ../shop/orders.wsdl
    to: ${SHOP:-http://127.0.0.1:8081}/orders
    operations:
      GetStatus:
        request:
          - cache: 30s

tests:
  a fault is not kept, and a success is kept for its own caller:
    request: ../shop/status.xml
    mocks:
      /orders:
        - fault: the database is locked
        - <GetStatusResponse xmlns="urn:shop:orders"><orderId>A-1001</orderId><status>sent</status></GetStatusResponse>
    expect: {status: 500}
    then:
      - request: ../shop/status.xml
        expect:
          sent: {/orders: 1}
      - request: ../shop/status.xml
        expect:
          sent: {}
          values: {//o:status: sent}
      - request:
          body: ../shop/status.xml
          headers: {Cookie: session=another}
        expect:
          sent: {/orders: 1}
