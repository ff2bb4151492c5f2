# The demo's configuration. Callers see the shop's old contract; large orders go to its new service.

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
    to: http://127.0.0.1:8081/orders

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
