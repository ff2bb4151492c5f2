# Orders from before the move have numbers that start with Z. The back end no longer knows them, so the bus answers.

namespaces:
  o: urn:shop:orders

services:
  orders:
    wsdl: ../shop/orders.wsdl
    to: ${SHOP:-http://127.0.0.1:8081}/orders
    operations:
      GetStatus:
        request:
          - respond:
              when: starts-with(//o:orderId, 'Z')
              body: |
                <GetStatusResponse xmlns="urn:shop:orders">
                  <orderId>{{ //o:orderId }}</orderId><status>archived</status>
                </GetStatusResponse>
        response: [validate]

tests:
  the bus answers for an old order, and its number stays text:
    request:
      body: ../shop/status.xml
      set: {//o:orderId: Z-1 <&>}
    expect:
      sent: {}
      values: {//o:orderId: Z-1 <&>, //o:status: archived}

  a new order needs the back end:
    request: ../shop/status.xml
    mocks: {/orders: unreachable}
    expect: {fault: destination-unreachable}
