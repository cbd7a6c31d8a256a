(abstract_class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @interface
(type_alias_declaration name: (_) @name) @type
(enum_declaration name: (_) @name) @enum
(internal_module name: (_) @name) @namespace
(function_signature name: (_) @name) @declaration
(ambient_declaration (_ (variable_declarator name: (identifier) @name) @variable))
(internal_module body: (statement_block (_ (variable_declarator name: (identifier) @name) @variable)))
(class_body (method_signature name: (_) @name) @declaration)
(interface_body (method_signature name: (_) @name) @function)
(abstract_method_signature name: (_) @name) @function
(public_field_definition name: (_) @name value: (arrow_function body: (_) @body)) @function
(public_field_definition name: (_) @name) @field
(interface_body (property_signature name: (property_identifier) @name) @field)
(enum_body (property_identifier) @name @field)
(enum_assignment name: (_) @name) @field

(extends_clause value: [(identifier) (member_expression)] @base)
(implements_clause (_) @base)
(extends_type_clause type: (_) @base)
