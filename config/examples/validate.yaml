# Invalid requests never reach the shop. Invalid replies pass, but are counted and logged.

services:
  orders:
    wsdl: ${SHOP:-http://127.0.0.1:8081}/orders?wsdl
    request:
      - validate
    response:
      - validate: {mode: report}

test_setup:
  files:
    ${SHOP:-http://127.0.0.1:8081}/orders?wsdl: shop/orders.wsdl

tests:
  a valid order reaches the shop:
    request: shop/order.xml
    mocks:
      /orders: shop/accepted.xml
    expect:
      sent: {/orders: 1}
      metrics: {wsmb_validation_failures_total: 0}

  an invalid order does not:
    request: shop/bad-order.xml
    expect:
      fault: {code: invalid-message, reason: quantity}
      sent: {}

  an invalid reply passes, and is counted:
    request: shop/status.xml
    mocks:
      /orders: <GetStatusResponse xmlns="urn:shop:orders"/>
    expect:
      xml: <GetStatusResponse xmlns="urn:shop:orders"/>
      metrics: {wsmb_validation_failures_total: 1}
