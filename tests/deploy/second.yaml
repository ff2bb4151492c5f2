# What the demo does not have.

services:
  orders:
    wsdl: ${SHOP}/orders?wsdl
    from: [/orders, "${BROKER}?queue=second"]
    to: ${SHOP}/orders
  batches:
    request:
      - wire_tap: {to: "${SHOP}/orders"}
      - aggregate: {timeout: 1m, to: "${SHOP}/orders"}
  secured:
    to:
      url: https://secured.invalid/
      tls: {ca: "${CA}"}
  processes:
    to: procedure:order

procedures:
  order:
    steps:
      - {task: place, to: "${SHOP}/orders"}

registry:
  types:
    Orders: {wsdl: ../../config/examples/shop/orders.wsdl}
  federations:
    here:
      links:
        there: {to: "${SHOP}/federations/there", types: Orders}
