# One pipeline in three stages, each fed by its own queue. As it stands, one node runs them all. With STORE set to a
# postgres:// URL, each runs only on the nodes that have its label:
#
#   wsmb run stages.yaml --label edge
#   wsmb run stages.yaml --label work --listen 127.0.0.1:8090 --admin 127.0.0.1:9465
#   wsmb run stages.yaml --label erp --listen 127.0.0.1:8091 --admin 127.0.0.1:9466

store: ${STORE:-wsmb-data}

namespaces:
  o: urn:shop:orders

destinations:
  sales:
    url: ${SHOP:-http://127.0.0.1:8081}/v2/sales
    wsdl: shop/sales-v2.wsdl

services:
  orders:
    place: edge
    wsdl: shop/orders.wsdl
    request:
      - validate
    to: service:translate
    operations:
      PlaceOrder:
        reliability:
          dedupe: {key: //o:orderId}
          order: {key: //o:customer}    # holds through every later stage

  translate:
    place: work
    from: []
    request:
      - xslt: shop/v1-to-v2.xsl
    to: service:book
    response:
      - xslt: shop/v2-to-v1.xsl

  book:
    place: erp
    from: []
    to: {use: sales}

tests:
  an order passes every stage once, and its reply comes back through them:
    request: shop/order.xml
    repeat: 2
    mocks:
      sales: shop/booked.xml
    expect:
      sent: {sales: 1}
      values:
        //o:status: booked

  a doubt at the last stage holds the customer's next order at the first:
    request: shop/order.xml
    mocks:
      sales: [timeout, shop/booked.xml]
    expect:
      status: 504
      stored: {in-doubt: 1}
    then:
      - request:
          body: shop/order.xml
          set: {//o:orderId: A-1002}
          headers: {Prefer: respond-async}
        expect:
          status: 202
          sent: {}
          stored: {pending: 1}
