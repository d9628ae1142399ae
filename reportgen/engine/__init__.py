"""What would the model predict if these columns changed? Answered fast for trees and linear models, and for any."""
