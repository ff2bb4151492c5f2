# Each order is sent on with its customer's rating, which the bus asks the CRM for.

namespaces:
  o: urn:shop:orders
  c: urn:crm

destinations:
  crm:
    url: ${CRM:-http://127.0.0.1:8082}/crm
    idempotent: true
    timeout: 2s
    on_send:
      - xslt: ask-for-rating.xsl
      - set: {action: urn:crm:GetRating}
  shop: ${SHOP:-http://127.0.0.1:8081}/orders

services:
  orders:
    request:
      - enrich:
          to: crm
          select: //c:rating
          into: //o:PlaceOrder
    to: shop

tests:
  an order gains its customer's rating:
    request: ../shop/order.xml
    mocks:
      crm: <GetRatingResponse xmlns="urn:crm"><rating>AA</rating></GetRatingResponse>
      shop: ../shop/accepted.xml
    expect:
      sent:
        crm: {values: {//c:GetRating/c:customer: C-42}}
        shop: {values: {//o:PlaceOrder/c:rating: AA}}

  no order is placed while the CRM fails:
    request: ../shop/order.xml
    mocks:
      crm: {fault: the database is closed}
    expect:
      fault: step-failed
      sent: {crm: 1}
