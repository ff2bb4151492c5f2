<xs:attribute name="Id" type="xs:ID"/>
<xs:attributeGroup name="commonAtts">
  <xs:attribute ref="t:Id"/>
  <xs:anyAttribute namespace="##other" processContents="lax"/>
</xs:attributeGroup>
<xs:complexType name="AttributedDateTime">
  <xs:simpleContent>
    <xs:extension base="xs:string"><xs:attributeGroup ref="t:commonAtts"/></xs:extension>
  </xs:simpleContent>
</xs:complexType>
<xs:complexType name="AttributedURI">
  <xs:simpleContent>
    <xs:extension base="xs:anyURI"><xs:attributeGroup ref="t:commonAtts"/></xs:extension>
  </xs:simpleContent>
</xs:complexType>
<xs:element name="Created" type="t:AttributedDateTime"/>
<xs:element name="Expires" type="t:AttributedDateTime"/>
<xs:element name="Timestamp" type="t:TimestampType"/>
<xs:complexType name="TimestampType">
  <xs:sequence>
    <xs:element ref="t:Created" minOccurs="0"/>
    <xs:element ref="t:Expires" minOccurs="0"/>
    <xs:any namespace="##other" processContents="lax" minOccurs="0" maxOccurs="unbounded"/>
  </xs:sequence>
  <xs:attributeGroup ref="t:commonAtts"/>
</xs:complexType>
<xs:simpleType name="tTimestampFault"><xs:restriction base="xs:QName"/></xs:simpleType>
