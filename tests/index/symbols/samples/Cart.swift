import Foundation

// Totals come from roundCents.
let maxItems = 50

typealias Cents = Int

/// Half a cent goes up.
func roundCents(_ amount: Double) -> Cents {
    let half = 0.5
    return Cents(amount + half)
}

protocol Priced {
    func total(in region: Region) -> Cents
}

@MainActor
final class Cart: Record, Priced {
    private var items: [Item] = []

    init(items: [Item]) {
        self.items = items
    }

    @discardableResult
    func total(in region: Region) -> Cents {
        print("calling roundCents")
        return roundCents(levy(items, region))
    }
}

enum State {
    case open
    case paid(Cents)
}

extension Cart: CustomStringConvertible {
    var description: String { "cart of \(roundCents(net))" }
}
