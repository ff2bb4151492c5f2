# The demo's configuration. Callers see the shop's old contract; orders are queued, and large ones go to
# its new service.

namespaces:
  o: urn:shop:orders

services:
  orders:
    wsdl: orders.wsdl
    request:
      - validate
      - route:
          - when: //o:price > 1000
            to: service:sales
    to:
      url: http://127.0.0.1:8081/orders
      concurrency: 4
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
    to:
      url: http://127.0.0.1:8081/v2/sales
      wsdl: sales-v2.wsdl
    response:
      - xslt: v2-to-v1.xsl
