<?xml version="1.0" encoding="UTF-8"?>
<!-- Replies of sales-v2.wsdl as replies of orders.wsdl. -->
<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform" xmlns="urn:shop:orders"
                xmlns:v1="urn:shop:orders" xmlns:v2="urn:shop:sales:2" exclude-result-prefixes="v1 v2">

  <xsl:template match="@* | node()">
    <xsl:copy><xsl:apply-templates select="@* | node()"/></xsl:copy>
  </xsl:template>

  <xsl:template match="v2:SubmitSaleResponse">
    <PlaceOrderResponse>
      <orderId><xsl:value-of select="v2:reference"/></orderId>
      <status><xsl:value-of select="v2:state"/></status>
      <total><xsl:value-of select="v2:amount"/></total>
    </PlaceOrderResponse>
  </xsl:template>

  <xsl:template match="v2:QuerySaleResponse">
    <GetStatusResponse>
      <orderId><xsl:value-of select="v2:reference"/></orderId>
      <status><xsl:value-of select="v2:state"/></status>
    </GetStatusResponse>
  </xsl:template>
</xsl:stylesheet>
