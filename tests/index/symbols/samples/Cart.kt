package org.example.shop

import org.example.tax.Levy

// Totals come from roundCents.
const val MAX_ITEMS = 50

typealias Cents = Long

/** Half a cent goes up. */
fun roundCents(amount: Double): Cents = Math.round(amount)

interface Priced {
    fun total(region: String): Cents
}

@Serializable
data class Cart(val items: List<Item>) : Record(), Priced {
    var note = "calling roundCents"

    @Throws(TaxException::class)
    override fun total(region: String): Cents {
        val net = items.sumOf { it.price }
        return roundCents(Levy.on(net, region))
    }

    companion object {
        fun empty() = Cart(emptyList())
    }
}

enum class State {
    OPEN,
    PAID,
}

object Till {
    fun open() {}
}

fun Cart.describe(): String {
    return "cart of ${roundCents(net)}"
}
