<SubmitSaleResponse xmlns="urn:shop:sales:2">
  <reference>A-1001</reference>
  <state>booked</state>
  <amount>34.50</amount>
</SubmitSaleResponse>
