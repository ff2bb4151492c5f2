# The shop's successor is tried on real status requests. Orders go to the old shop alone. See `wsmb mirror orders`.

namespaces:
  o: urn:shop:orders

destinations:
  shop: ${SHOP:-http://127.0.0.1:8081}/orders
  successor: ${SUCCESSOR:-http://127.0.0.1:8082}/orders

services:
  orders:
    wsdl: ../shop/orders.wsdl
    to: shop
    mirror:
      to: successor
      operations: [GetStatus]
      ignore: //o:checkedAt

tests:
  replies are the same but for what is ignored:
    request: ../shop/status.xml
    mocks:
      shop: <GetStatusResponse xmlns="urn:shop:orders"><status>shipped</status></GetStatusResponse>
      successor: |
        <o:GetStatusResponse xmlns:o="urn:shop:orders">
          <o:status>shipped</o:status><o:checkedAt>12:00</o:checkedAt>
        </o:GetStatusResponse>
    expect:
      metrics:
        wsmb_copies_total{result="same"}: 1

  the caller gets the old shop's reply, and the difference is counted:
    request: ../shop/status.xml
    mocks:
      shop: <GetStatusResponse xmlns="urn:shop:orders"><status>shipped</status></GetStatusResponse>
      successor: <GetStatusResponse xmlns="urn:shop:orders"><status>SHIPPED</status></GetStatusResponse>
    expect:
      values: {//o:status: shipped}
      metrics:
        wsmb_copies_total{result="different"}: 1

  a successor that is down troubles no caller:
    request: ../shop/status.xml
    mocks:
      shop: <GetStatusResponse xmlns="urn:shop:orders"><status>shipped</status></GetStatusResponse>
      successor: unreachable
    expect:
      values: {//o:status: shipped}
      metrics:
        wsmb_copies_total{result="failed"}: 1

  an order is not placed twice:
    request: ../shop/order.xml
    mocks:
      shop: ../shop/accepted.xml
    expect:
      sent: {shop: 1}
