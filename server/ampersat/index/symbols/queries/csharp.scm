(class_declaration name: (_) @name) @class
(record_declaration name: (_) @name) @class
(struct_declaration name: (_) @name) @struct
(interface_declaration name: (_) @name) @interface
(enum_declaration name: (_) @name) @enum
(delegate_declaration name: (_) @name) @type
(method_declaration name: (_) @name) @method
(constructor_declaration name: (_) @name) @method
(local_function_statement name: (_) @name) @function
(property_declaration name: (_) @name) @field
(field_declaration (variable_declaration (variable_declarator name: (_) @name))) @field
(event_field_declaration (variable_declaration (variable_declarator name: (_) @name))) @field
(enum_member_declaration name: (_) @name) @field
(record_declaration (parameter_list (parameter name: (_) @name) @field))

(base_list [(identifier) (qualified_name) (generic_name) (primary_constructor_base_type)] @base)

(using_directive [(identifier) (qualified_name)] @module @import .)

[(comment) (documentation_comment)] @comment
(attribute_list) @lead
