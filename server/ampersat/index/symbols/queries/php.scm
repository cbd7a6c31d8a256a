(class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @interface
(trait_declaration name: (_) @name) @trait
(enum_declaration name: (_) @name) @enum
(function_definition name: (_) @name) @function
(method_declaration name: (_) @name) @method
(const_declaration (const_element . (name) @name)) @variable
(property_declaration (property_element name: (variable_name (name) @name))) @field
(enum_case name: (_) @name) @field

(base_clause [(name) (qualified_name)] @base)
(class_interface_clause [(name) (qualified_name)] @base)
(use_declaration [(name) (qualified_name)] @base)

(namespace_use_declaration (namespace_use_clause . [(name) (qualified_name)] @module) @import)
(namespace_use_declaration (namespace_name) @module) @import
(require_expression [(string) (encapsed_string)] @module @import)
(require_once_expression [(string) (encapsed_string)] @module @import)
(include_expression [(string) (encapsed_string)] @module @import)
(include_once_expression [(string) (encapsed_string)] @module @import)

(comment) @comment
(attribute_list) @lead
