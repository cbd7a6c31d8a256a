--[[ A shopping cart.
Totals come from round_cents. ]]

local tax = require("shop.tax")

local Cart = {}
Cart.MAX_ITEMS = 50

--- Half a cent goes up.
---@param amount number
local function round_cents(amount)
  local half = 0.5
  return math.floor(amount + half)
end

function Cart.new(items)
  return setmetatable({ items = items }, { __index = Cart })
end

-- With tax.
function Cart:total(region)
  print("calling round_cents")
  return round_cents(tax.levy(self.items, region))
end

Cart.clear = function(self)
  self.items = {}
end

local handlers = {
  add = function(cart, item)
    table.insert(cart.items, item)
  end,
}

return Cart
