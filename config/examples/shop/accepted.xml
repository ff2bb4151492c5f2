<PlaceOrderResponse xmlns="urn:shop:orders">
  <orderId>A-1001</orderId>
  <status>accepted</status>
  <total>74.30</total>
</PlaceOrderResponse>
