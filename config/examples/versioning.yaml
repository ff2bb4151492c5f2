# Callers keep the v1 contract, on SOAP 1.1, while the back end has moved to v2: other names, other actions, SOAP 1.2.
# The stylesheets rename the Body. Since the destination has its own `wsdl`, the action and the version follow.

destinations:
  sales:
    url: ${SHOP:-http://127.0.0.1:8081}/v2/sales
    wsdl: shop/sales-v2.wsdl
    timeout: 10s

services:
  orders:
    wsdl: shop/orders.wsdl
    request:
      - validate
      - xslt: shop/v1-to-v2.xsl
    to: {use: sales}
    response:
      - xslt: shop/v2-to-v1.xsl
      - validate
