(function_definition name: (identifier) @name) @function
(class_definition name: (identifier) @name) @class
(type_alias_statement left: (type) @name) @type
(module (expression_statement (assignment left: (identifier) @name) @variable))
(module (if_statement (block (expression_statement (assignment left: (identifier) @name) @variable))))
(module (try_statement (block (expression_statement (assignment left: (identifier) @name) @variable))))
(class_definition body: (block (expression_statement (assignment left: (identifier) @name) @field)))

(class_definition superclasses: (argument_list [(identifier) (attribute) (subscript) (call)] @base))

(import_statement name: (dotted_name) @module @import)
(import_statement name: (aliased_import name: (dotted_name) @module) @import)
(import_from_statement module_name: (_) @module) @import

(comment) @comment
(decorator) @lead
