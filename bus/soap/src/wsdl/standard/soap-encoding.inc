<xs:attribute name="root" type="xs:boolean"/>
<xs:attribute name="arrayType" type="xs:string"/>
<xs:attribute name="offset" type="t:arrayCoordinate"/>
<xs:attribute name="position" type="t:arrayCoordinate"/>
<xs:simpleType name="arrayCoordinate"><xs:restriction base="xs:string"/></xs:simpleType>
<xs:attributeGroup name="commonAttributes">
  <xs:attribute name="id" type="xs:ID"/>
  <xs:attribute name="href" type="xs:anyURI"/>
  <xs:anyAttribute namespace="##other" processContents="lax"/>
</xs:attributeGroup>
<xs:attributeGroup name="arrayAttributes">
  <xs:attribute ref="t:arrayType"/>
  <xs:attribute ref="t:offset"/>
</xs:attributeGroup>
<xs:attributeGroup name="arrayMemberAttributes"><xs:attribute ref="t:position"/></xs:attributeGroup>
<xs:group name="Array">
  <xs:sequence><xs:any processContents="lax" minOccurs="0" maxOccurs="unbounded"/></xs:sequence>
</xs:group>
<xs:element name="Array" type="t:Array"/>
<xs:complexType name="Array">
  <xs:group ref="t:Array" minOccurs="0"/>
  <xs:attributeGroup ref="t:arrayAttributes"/>
  <xs:attributeGroup ref="t:commonAttributes"/>
</xs:complexType>
<xs:group name="Struct">
  <xs:sequence><xs:any processContents="lax" minOccurs="0" maxOccurs="unbounded"/></xs:sequence>
</xs:group>
<xs:element name="Struct" type="t:Struct"/>
<xs:complexType name="Struct">
  <xs:group ref="t:Struct" minOccurs="0"/>
  <xs:attributeGroup ref="t:commonAttributes"/>
</xs:complexType>
<xs:simpleType name="base64"><xs:restriction base="xs:base64Binary"/></xs:simpleType>
<xs:element name="anyType"/>
