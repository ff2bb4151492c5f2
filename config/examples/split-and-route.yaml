# Each line of an order is placed by itself: costly lines with the new service, the rest with the old one.
# The caller gets one reply. Free samples are not passed on at all.

namespaces:
  o: urn:shop:orders

services:
  orders:
    wsdl: shop/orders.wsdl
    to: ${SHOP:-http://127.0.0.1:8081}/orders
    operations:
      GetStatus: {idempotent: true}
      PlaceOrder:
        request:
          - validate
          - split: //o:line
          - filter: //o:price > 0
          - set: {header: X-Line, value: "concat($part, '/', $parts)"}
          - route:
              - when: //o:price > 30
                to: service:sales
        response:
          - xslt: shop/merge-replies.xsl

  sales:
    from: []
    request:
      - xslt: shop/v1-to-v2.xsl
    to:
      url: ${SHOP:-http://127.0.0.1:8081}/v2/sales
      wsdl: shop/sales-v2.wsdl
    response:
      - xslt: shop/v2-to-v1.xsl

tests:
  each line goes to its service, and the totals are added up:
    request: shop/order.xml
    mocks:
      /orders: |
        <PlaceOrderResponse xmlns="urn:shop:orders">
          <orderId>A-1001</orderId><status>accepted</status><total>39.80</total>
        </PlaceOrderResponse>
      /v2/sales: shop/booked.xml
    expect:
      sent:
        /orders:
          values:
            //o:sku: kettle
            header('X-Line'): 1/2
        /v2/sales:
          values:
            //*[local-name() = 'article']: teapot
      values:
        //o:total: 74.30

  a free sample is not passed on:
    request:
      body: shop/order.xml
      set:
        //o:line[2]/o:price: 0
    expect:
      sent: {/orders: 1}

  the caller learns that only one line was placed:
    request: shop/order.xml
    mocks:
      /orders: shop/accepted.xml
      /v2/sales: unreachable
    expect:
      fault: parts-failed
      values:
        //@outcome: [success, destination-unreachable]
