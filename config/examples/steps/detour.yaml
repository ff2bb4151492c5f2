# Two switches. `wsmb detour strict off` stops validating, and `wsmb detour standby on` sends to another back end.

services:
  orders:
    wsdl: ../shop/orders.wsdl
    to: ${SHOP:-http://127.0.0.1:8081}/orders
    request:
      - detour: {name: strict, steps: [validate], start_on: true}
      - detour:
          name: standby
          to: ${STANDBY:-http://127.0.0.1:8082}/standby

tests:
  a detour that is off is not taken:
    request: ../shop/order.xml
    expect:
      sent: {/orders: 1}

  a detour that is on runs its steps:
    request: ../shop/bad-order.xml
    expect: {fault: invalid-message, sent: {}}
