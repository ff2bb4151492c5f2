<xs:attribute name="type" type="t:typeType"/>
<xs:simpleType name="typeType">
  <xs:restriction base="xs:token">
    <xs:enumeration value="simple"/>
    <xs:enumeration value="extended"/>
    <xs:enumeration value="title"/>
    <xs:enumeration value="resource"/>
    <xs:enumeration value="locator"/>
    <xs:enumeration value="arc"/>
    <xs:enumeration value="none"/>
  </xs:restriction>
</xs:simpleType>
<xs:attribute name="href" type="t:hrefType"/>
<xs:simpleType name="hrefType"><xs:restriction base="xs:anyURI"/></xs:simpleType>
<xs:attribute name="role" type="t:roleType"/>
<xs:simpleType name="roleType"><xs:restriction base="xs:anyURI"/></xs:simpleType>
<xs:attribute name="arcrole" type="t:arcroleType"/>
<xs:simpleType name="arcroleType"><xs:restriction base="xs:anyURI"/></xs:simpleType>
<xs:attribute name="title" type="t:titleAttrType"/>
<xs:simpleType name="titleAttrType"><xs:restriction base="xs:string"/></xs:simpleType>
<xs:attribute name="show" type="t:showType"/>
<xs:simpleType name="showType">
  <xs:restriction base="xs:token">
    <xs:enumeration value="new"/>
    <xs:enumeration value="replace"/>
    <xs:enumeration value="embed"/>
    <xs:enumeration value="other"/>
    <xs:enumeration value="none"/>
  </xs:restriction>
</xs:simpleType>
<xs:attribute name="actuate" type="t:actuateType"/>
<xs:simpleType name="actuateType">
  <xs:restriction base="xs:token">
    <xs:enumeration value="onLoad"/>
    <xs:enumeration value="onRequest"/>
    <xs:enumeration value="other"/>
    <xs:enumeration value="none"/>
  </xs:restriction>
</xs:simpleType>
<xs:attribute name="label" type="t:labelType"/>
<xs:simpleType name="labelType"><xs:restriction base="xs:NCName"/></xs:simpleType>
<xs:attribute name="from" type="t:fromType"/>
<xs:simpleType name="fromType"><xs:restriction base="xs:NCName"/></xs:simpleType>
<xs:attribute name="to" type="t:toType"/>
<xs:simpleType name="toType"><xs:restriction base="xs:NCName"/></xs:simpleType>
<xs:attributeGroup name="simpleAttrs">
  <xs:attribute ref="t:type"/>
  <xs:attribute ref="t:href"/>
  <xs:attribute ref="t:role"/>
  <xs:attribute ref="t:arcrole"/>
  <xs:attribute ref="t:title"/>
  <xs:attribute ref="t:show"/>
  <xs:attribute ref="t:actuate"/>
</xs:attributeGroup>
<xs:attributeGroup name="extendedAttrs">
  <xs:attribute ref="t:type"/>
  <xs:attribute ref="t:role"/>
  <xs:attribute ref="t:title"/>
</xs:attributeGroup>
<xs:attributeGroup name="titleAttrs"><xs:attribute ref="t:type"/></xs:attributeGroup>
<xs:attributeGroup name="resourceAttrs">
  <xs:attribute ref="t:type"/>
  <xs:attribute ref="t:role"/>
  <xs:attribute ref="t:title"/>
  <xs:attribute ref="t:label"/>
</xs:attributeGroup>
<xs:attributeGroup name="locatorAttrs">
  <xs:attribute ref="t:type"/>
  <xs:attribute ref="t:href"/>
  <xs:attribute ref="t:role"/>
  <xs:attribute ref="t:title"/>
  <xs:attribute ref="t:label"/>
</xs:attributeGroup>
<xs:attributeGroup name="arcAttrs">
  <xs:attribute ref="t:type"/>
  <xs:attribute ref="t:arcrole"/>
  <xs:attribute ref="t:title"/>
  <xs:attribute ref="t:show"/>
  <xs:attribute ref="t:actuate"/>
  <xs:attribute ref="t:from"/>
  <xs:attribute ref="t:to"/>
</xs:attributeGroup>
<!-- The name that OGC schemas use. -->
<xs:attributeGroup name="simpleLink"><xs:attributeGroup ref="t:simpleAttrs"/></xs:attributeGroup>
