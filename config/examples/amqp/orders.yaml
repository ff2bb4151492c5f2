# Orders arrive by HTTP, are worked from a broker's queue, and are confirmed to the caller who waits.
# The two services share nothing but the queue, so they can as well run in separate buses, with any number of workers.

services:
  orders:
    wsdl: ../shop/orders.wsdl
    request:
      - validate
    to:
      url: ${BROKER:-amqp://127.0.0.1/%2f}?queue=orders
      timeout: 30s

  worker:
    wsdl: ../shop/orders.wsdl
    from: ${BROKER:-amqp://127.0.0.1/%2f}?queue=orders
    to:
      url: ${SHOP:-http://127.0.0.1:8081}/orders
      concurrency: 4
    operations:
      GetStatus: {idempotent: true}     # sent at once, and stored only if that fails

tests:
  an order goes to the queue, and its caller gets the worker's reply:
    request: {service: orders, body: ../shop/order.xml}
    mocks:
      "?queue=orders": ../shop/accepted.xml
    expect:
      sent: {"?queue=orders": 1}
      xml: ../shop/accepted.xml

  the worker stores an order, and tries until the shop takes it:
    request: {service: worker, body: ../shop/order.xml}
    mocks:
      /orders: [unreachable, ../shop/accepted.xml]
    expect:
      sent: {/orders: 1}
      stored: {delivered: 1}
