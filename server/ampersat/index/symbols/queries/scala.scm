(class_definition name: (_) @name) @class
(object_definition name: (_) @name) @class
(trait_definition name: (_) @name) @trait
(enum_definition name: (_) @name) @enum
(package_object name: (_) @name) @namespace
(type_definition name: (_) @name) @type
(given_definition name: (_) @name body: (with_template_body)) @class
(given_definition name: (_) @name) @variable
(function_definition name: (_) @name) @function
(function_declaration name: (_) @name) @function
(val_definition pattern: (identifier) @name) @variable
(var_definition pattern: (identifier) @name) @variable
(val_declaration name: (_) @name) @variable
(var_declaration name: (_) @name) @variable
(class_parameter ["val" "var"] name: (_) @name) @field
(class_definition "case" (class_parameters (class_parameter name: (_) @name) @field))
(simple_enum_case name: (_) @name) @field
(full_enum_case name: (_) @name) @field

(extends_clause [(type_identifier) (stable_type_identifier) (generic_type)] @base)

(import_declaration ["import" ","] . (identifier) @module) @import

[(comment) (block_comment)] @comment
(annotation) @lead
