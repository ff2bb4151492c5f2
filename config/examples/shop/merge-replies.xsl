<?xml version="1.0" encoding="UTF-8"?>
<!-- The gathered replies to an order's lines, as the one reply that the contract promises. -->
<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform" xmlns="urn:shop:orders"
                xmlns:o="urn:shop:orders" exclude-result-prefixes="o">

  <xsl:template match="@* | node()">
    <xsl:copy><xsl:apply-templates select="@* | node()"/></xsl:copy>
  </xsl:template>

  <xsl:template match="o:PlaceOrderResponse[1]">
    <PlaceOrderResponse>
      <xsl:copy-of select="o:orderId | o:status"/>
      <total><xsl:value-of select="format-number(sum(../*/o:total), '0.00')"/></total>
    </PlaceOrderResponse>
  </xsl:template>

  <xsl:template match="o:PlaceOrderResponse[position() > 1]"/>
</xsl:stylesheet>
