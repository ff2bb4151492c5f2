<xs:attribute name="id" type="xs:ID"/>
<xs:attribute name="ref" type="xs:IDREF"/>
<xs:attribute name="itemType" type="xs:QName"/>
<xs:attribute name="arraySize" type="xs:string"/>
<xs:attribute name="nodeType">
  <xs:simpleType>
    <xs:restriction base="xs:token">
      <xs:enumeration value="simple"/>
      <xs:enumeration value="struct"/>
      <xs:enumeration value="array"/>
    </xs:restriction>
  </xs:simpleType>
</xs:attribute>
<xs:attributeGroup name="commonAttributes">
  <xs:attribute ref="t:id"/>
  <xs:attribute ref="t:ref"/>
  <xs:attribute ref="t:nodeType"/>
</xs:attributeGroup>
<xs:attributeGroup name="arrayAttributes">
  <xs:attribute ref="t:arraySize"/>
  <xs:attribute ref="t:itemType"/>
</xs:attributeGroup>
<!-- From the drafts of SOAP 1.2, which toolkits of that time still write. -->
<xs:attribute name="arrayType" type="xs:string"/>
<xs:complexType name="Array">
  <xs:sequence><xs:any processContents="lax" minOccurs="0" maxOccurs="unbounded"/></xs:sequence>
  <xs:attribute ref="t:arrayType"/>
  <xs:attributeGroup ref="t:arrayAttributes"/>
  <xs:attributeGroup ref="t:commonAttributes"/>
</xs:complexType>
