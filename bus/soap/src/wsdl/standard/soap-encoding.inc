<!-- Nothing here refers to its own namespace: zeep would take that as a cue to fetch it from the internet. -->
<xs:import namespace="urn:wsmb:array-items"/>
<xs:attribute name="root" type="xs:boolean"/>
<xs:attribute name="arrayType" type="xs:string"/>
<xs:attribute name="offset" type="xs:string"/>
<xs:attribute name="position" type="xs:string"/>
<xs:simpleType name="arrayCoordinate"><xs:restriction base="xs:string"/></xs:simpleType>
<xs:simpleType name="base64"><xs:restriction base="xs:base64Binary"/></xs:simpleType>
<xs:attributeGroup name="commonAttributes">
  <xs:attribute name="id" type="xs:ID"/>
  <xs:attribute name="href" type="xs:anyURI"/>
  <xs:anyAttribute namespace="##other" processContents="lax"/>
</xs:attributeGroup>
<xs:attributeGroup name="arrayAttributes">
  <xs:attribute name="arrayType" type="xs:string" form="qualified"/>
  <xs:attribute name="offset" type="xs:string" form="qualified"/>
</xs:attributeGroup>
<xs:attributeGroup name="arrayMemberAttributes">
  <xs:attribute name="position" type="xs:string" form="qualified"/>
</xs:attributeGroup>
<xs:group name="Array">
  <xs:sequence><xs:any processContents="lax" minOccurs="0" maxOccurs="unbounded"/></xs:sequence>
</xs:group>
<xs:complexType name="Array">
  <xs:group ref="i:items" minOccurs="0" xmlns:i="urn:wsmb:array-items"/>
  <xs:attribute name="arrayType" type="xs:string" form="qualified"/>
  <xs:attribute name="offset" type="xs:string" form="qualified"/>
  <xs:attribute name="id" type="xs:ID"/>
  <xs:attribute name="href" type="xs:anyURI"/>
  <xs:anyAttribute namespace="##other" processContents="lax"/>
</xs:complexType>
<xs:group name="Struct">
  <xs:sequence><xs:any processContents="lax" minOccurs="0" maxOccurs="unbounded"/></xs:sequence>
</xs:group>
<xs:complexType name="Struct">
  <xs:sequence><xs:any processContents="lax" minOccurs="0" maxOccurs="unbounded"/></xs:sequence>
  <xs:attribute name="id" type="xs:ID"/>
  <xs:attribute name="href" type="xs:anyURI"/>
  <xs:anyAttribute namespace="##other" processContents="lax"/>
</xs:complexType>
<xs:element name="Array"/>
<xs:element name="Struct"/>
<xs:element name="anyType"/>
