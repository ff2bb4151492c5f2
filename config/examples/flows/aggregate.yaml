# An order arrives a line at a time, and the shop is sent it whole. The Lines header says how many to wait for.

namespaces:
  o: urn:shop:orders

destinations:
  shop: ${SHOP:-http://127.0.0.1:8081}/orders

services:
  orders:
    request:
      - aggregate:
          key: //o:orderId
          count: header('Lines')
          timeout: ${PATIENCE:-10m}
          merge: //o:line
          to: shop

test_setup:
  variables: {PATIENCE: 3s}

tests:
  two lines make one order, though the first is sent twice:
    request:
      body: line.xml
      headers: {Lines: 2, Idempotency-Key: first}
    repeat: 2
    expect: {status: 202, sent: {}}
    then:
      - request:
          body: line.xml
          set: {//o:sku: teapot}
        mocks:
          shop: ../shop/accepted.xml
        expect:
          sent:
            shop: {values: {count(//o:PlaceOrder): 1, //o:line/o:sku: [kettle, teapot]}}

  an order that stays incomplete becomes a dead letter:
    request:
      body: line.xml
      headers: {Lines: 2}
    expect:
      stored: {dead: 1}
      sent: {}

  an order that may have been placed is kept in doubt:
    request:
      body: line.xml
      headers: {Lines: 1}
    mocks:
      shop: timeout
    expect:
      stored: {in-doubt: 1}
      sent: {shop: 1}
