<xs:simpleType name="swaRef"><xs:restriction base="xs:anyURI"/></xs:simpleType>
