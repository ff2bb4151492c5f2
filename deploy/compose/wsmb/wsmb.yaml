# The variables come from compose.yaml. After a change here: docker compose exec wsmb wsmb reload

admin:
  token: ${WSMB_TOKEN}
store: ${DATABASE}

namespaces:
  o: urn:shop:orders

services:
  orders:
    wsdl: ${SHOP}/orders?wsdl
    from:
      - /orders
      - ${BROKER}?queue=orders
    request:
      - validate
    to:
      url: ${SHOP}/orders
      concurrency: 8
    operations:
      GetStatus: {idempotent: true}
      PlaceOrder:
        reliability:
          dedupe: {key: //o:orderId}
          queue: {wait: 5s}
