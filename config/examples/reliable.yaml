# Orders are safe to send while the shop is down, and safe to send twice. Each customer's go in order.
# A caller waits two seconds for the real reply, and is then given an address to poll.

namespaces:
  o: urn:shop:orders

destinations:
  shop:
    url: ${SHOP:-http://127.0.0.1:8081}/orders
    concurrency: 4

services:
  orders:
    wsdl: shop/orders.wsdl
    request:
      - validate
    to: {use: shop}
    operations:
      GetStatus: {idempotent: true}
      PlaceOrder:
        reliability:
          expiry: {ttl: 1h}
          dedupe: {key: //o:orderId}
          order: {key: //o:customer}
          queue: {wait: 2s}
