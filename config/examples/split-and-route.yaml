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
