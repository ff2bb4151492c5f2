<?xml version="1.0" encoding="UTF-8"?>
<!-- Requests of orders.wsdl as requests of sales-v2.wsdl. The envelope is copied; the bus converts it. -->
<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform" xmlns="urn:shop:sales:2"
                xmlns:v1="urn:shop:orders" xmlns:v2="urn:shop:sales:2" exclude-result-prefixes="v1 v2">

  <xsl:template match="@* | node()">
    <xsl:copy><xsl:apply-templates select="@* | node()"/></xsl:copy>
  </xsl:template>

  <xsl:template match="v1:PlaceOrder">
    <SubmitSale>
      <reference><xsl:value-of select="v1:orderId"/></reference>
      <buyer><xsl:value-of select="v1:customer"/></buyer>
      <xsl:apply-templates select="v1:line"/>
    </SubmitSale>
  </xsl:template>

  <xsl:template match="v1:line">
    <item>
      <article><xsl:value-of select="v1:sku"/></article>
      <count><xsl:value-of select="v1:quantity"/></count>
      <unitPrice><xsl:value-of select="v1:price"/></unitPrice>
    </item>
  </xsl:template>

  <xsl:template match="v1:GetStatus">
    <QuerySale>
      <reference><xsl:value-of select="v1:orderId"/></reference>
    </QuerySale>
  </xsl:template>
</xsl:stylesheet>
