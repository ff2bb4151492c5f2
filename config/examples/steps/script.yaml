# Business rules in a script: a discount, a credit limit for each caller, and a review of large orders.
# It needs a caller, so add this to curl: -H 'X-Api-Key: key-of-acme-for-this-example'

namespaces:
  o: urn:shop:orders

callers:
  acme:
    api_key: ${ACME_KEY:-key-of-acme-for-this-example}
  globex:
    api_key: ${GLOBEX_KEY:-key-of-globex-for-this-example}

services:
  orders:
    wsdl: ../shop/orders.wsdl
    callers: [acme, globex]
    to: ${SHOP:-http://127.0.0.1:8081}/orders
    operations:
      PlaceOrder:
        request:
          - script:
              file: credit.rhai
              state: caller
              lease: 1h
              routes:
                review: ${SHOP:-http://127.0.0.1:8081}/review

tests:
  ten kettles cost less:
    request:
      body: ../shop/order.xml
      caller: acme
      set:
        //o:line[1]/o:quantity: 10
    expect:
      sent:
        /orders:
          values:
            //o:price: ["18.91", "34.50"]

  a large order is reviewed, and a second is over that caller's credit:
    request: &large
      body: ../shop/order.xml
      caller: acme
      set:
        //o:line[2]/o:price: 3000
    expect:
      sent: {/review: 1}
    then:
      - request: *large
        expect: {fault: rejected, sent: {}}
      - request: {body: ../shop/order.xml, caller: globex}
        expect:
          sent: {/orders: 1}
